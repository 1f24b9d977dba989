"""Pages that scripts build. The browser is a parser with no network: it asks, and the gate fetches."""
