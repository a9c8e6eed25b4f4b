-- Who the member plays, as JSON.
ALTER TABLE members ADD COLUMN characters TEXT;

-- The member whose own persona it is.
ALTER TABLE personas ADD COLUMN creator BIGINT;

-- A member's new or changed persona, until it is approved or rejected. Each change gets a new `number`.
CREATE TABLE proposals (
    server BIGINT NOT NULL,
    id TEXT NOT NULL,
    number BIGINT NOT NULL,
    creator BIGINT NOT NULL,
    name TEXT NOT NULL,
    persona TEXT NOT NULL,
    avatar BYTEA,
    portrait BYTEA,
    original TEXT,
    -- The message that asks for approval, once it has been posted.
    channel BIGINT,
    message BIGINT,
    PRIMARY KEY (server, id)
);
