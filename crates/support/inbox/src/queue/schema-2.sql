-- The name of the command, if the event is one. A build that knows only version 1 would send it to
-- the model as a prompt.
ALTER TABLE events ADD COLUMN command TEXT;
