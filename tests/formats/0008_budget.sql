-- migration f19bc54f8dbef6d3713a0e266d1cee4e82bd09101a44293eb5436536fa3ceab6037c6d14ff5b8f52ddccf88f8bc8825b

INSERT INTO budget_holds (process, millionths, expires_at) VALUES (-3, 20000, 1790000030000);

INSERT INTO hubs (server, hub, last_seen, last_turn_at, busy, state) VALUES
(70, 80, 800, 1790000000000, 0, '{"caps_told":[[20717,"budget",4]]}');
