-- The Discord application that was last in the server. To any other, the server's absence is no sign of a removal.
ALTER TABLE servers ADD COLUMN bot BIGINT;
