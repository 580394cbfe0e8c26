"""From a histogram to prototypes. An algorithm is a function `(Colors, Settings) -> Prototypes`."""
