"""What the state holds, as plain JSON-ready values for the API and the commands. Nothing here writes."""
