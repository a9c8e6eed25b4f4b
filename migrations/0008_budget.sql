-- The money that each process may yet spend on calls that are under way. A row counts until `expires_at`.
CREATE TABLE budget_holds (
    process BIGINT PRIMARY KEY,
    millionths BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
