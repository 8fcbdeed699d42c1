mod events;
mod models;
mod support;
