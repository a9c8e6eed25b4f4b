-- migration fcf82f865edb89ab0bc87c46cce58820a342a2706e5c713ae723b81aae897987ca841f9570ead02f3d65a9f84ff78f89

INSERT INTO proposals (server, id, number, creator, name, persona, edited_meanwhile, warned) VALUES
(70, 'server:0000000000000009', 9, 4, 'Mab', '{"name":"Mab","aliases":[],"nickname":null,"prompt":"You keep bees.","about":null,"greeting":null,"examples":null,"style":null,"reminder":null,"model":null,"temperature":null,"use_memory":true,"talkativeness":0.5,"lore":{},"order":null}', 1, 5);
