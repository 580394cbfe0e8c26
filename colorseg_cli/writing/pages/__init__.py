"""Web pages that need no server or network. `render` fills the templates that lie beside it."""
