-- migration 4e960adbba1ac07ed9cf8d4454d0fc82e9c8c70543ffd4e74686de484e9e680b13f8c6f70f1edde97d8ba886d09c8614

INSERT INTO servers (id, rules) VALUES
(70, '{"moderation":{"log":{"channel":71,"language":"chinese"},"words":["grog*","赌博"],"forbids_links":true,"blocked":[5],"creators":72}}');

INSERT INTO scenes (server, hub, scene) VALUES
(70, 73, '{"mode":"lively"}'),
(70, 74, '{"mode":"names"}');

INSERT INTO members (server, member, privacy, characters) VALUES
(70, 4, '{}', '[{"name":"Mira","description":"A thief.","hub":null},{"name":"阿岚","description":"","hub":73}]');

INSERT INTO hubs (server, hub, last_seen, last_turn_at, busy, state) VALUES
(70, 73, 700, 1790000000000, 0, '{"last_unasked_turn":1790000000000}');

INSERT INTO turns (hub, line, persona, owner, state, reply, turn) VALUES
(73, 700, 'server:0000000000000007', 4, 'done', NULL, '{"call":{"persona":"server:0000000000000007","line":700,"also":[],"cause":"lively","owner":4,"root":700,"depth":0,"ticket":1,"redo":null},"state":{"done":"passed"},"after":700,"messages":[],"model":"fast","usage":{"input":9,"cached":0,"output":1},"lore":[],"edited_by":null}'),
(73, 699, 'server:0000000000000007', 4, 'done', NULL, '{"call":{"persona":"server:0000000000000007","line":699,"also":[],"cause":"name","owner":4,"root":699,"depth":0,"ticket":0,"redo":null},"state":{"done":"stopped"},"after":699,"messages":[],"model":null,"usage":{"input":0,"cached":0,"output":0},"lore":[],"edited_by":null}');

INSERT INTO personas (server, id, persona, creator) VALUES
(70, 'server:0000000000000007', '{"name":"Grim","aliases":[],"nickname":null,"prompt":"You keep a tavern.","about":null,"greeting":null,"examples":null,"style":null,"reminder":null,"model":null,"temperature":null,"use_memory":true,"talkativeness":0.75,"lore":{},"order":null}', 4);

INSERT INTO proposals (server, id, number, creator, name, persona, avatar, portrait, original, channel, message) VALUES
(70, 'server:0000000000000007', -9, 4, 'Grim', '{"name":"Grim","aliases":[],"nickname":null,"prompt":"You keep a tavern.","about":null,"greeting":null,"examples":null,"style":null,"reminder":null,"model":null,"temperature":null,"use_memory":true,"talkativeness":0.75,"lore":{},"order":null}', X'89504E47', X'00FF', '{"name":"Grim"}', 71, 701);
