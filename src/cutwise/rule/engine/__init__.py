"""A rule on a lazy frame: the decisions are expressions that the engine works out."""
