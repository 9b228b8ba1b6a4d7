//! Kelir as a client of PostGIS, and as a guest among its other clients.

mod b_trees;
mod client;
mod declined;
mod expression_indexes;
mod guest;
mod letter_case;
mod padded;
mod pooler;
mod round_trips;
mod routines;
mod table_writes;
mod transfers;
mod types;
mod unusual_databases;
