//! A discrete-event simulation kernel with typed handlers.
