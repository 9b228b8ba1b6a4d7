//! Live layers and continuous queries beside plain oracles, on seeded streams.

mod layer;
mod proximity;
