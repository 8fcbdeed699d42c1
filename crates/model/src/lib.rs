//! Internal to flowjump: the flat model and its evaluator.
