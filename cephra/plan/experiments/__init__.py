"""An experiment's variants, their order, and the way from one to the next."""
