//! The conversions to and from a server's channels, with their costs.

mod cursor;
mod fetch;
mod send;
mod session;

use std::future::ready;
use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::{BatchStream, Channel, Conversion, Cost, Data, Node, Stored, Task};

pub(crate) use self::fetch::{EnlistedServer, Fetch};
pub(crate) use self::send::scratch_table;
pub(crate) use self::session::{Session, send_rendered};
use crate::connection::Server;
use crate::wire::WireType;
use crate::{IndexKind, PostGis, Relation, TableAccess};

/// More would crowd the server, and be more than one reader can decode.
const MAX_PARALLEL_CONNECTIONS: usize = 4;

/// Rows that are read early to free a connection go to disk beyond this size.
const MAX_BUFFERED_BYTES: usize = 64 << 20;

pub(crate) fn conversions(postgis: &PostGis) -> Vec<Conversion> {
    [reading_tables(postgis), fetching(postgis), sending(postgis)].concat()
}

fn reading_tables(postgis: &PostGis) -> Vec<Conversion> {
    let conversion = |name, cost: fn(TableAccess<'_>) -> Option<Cost>| {
        let channels = (postgis.table_channel(), postgis.relation_channel());
        let unchanged = |mut task: Task| async move { task.input::<Relation>().map(Data::new) };
        Conversion::new(name, channels, move |node| cost(TableAccess::of(node)?), unchanged).pipelined()
    };
    vec![
        conversion("scan the table", |table| Some(table.scan_cost())),
        conversion("search a B-tree", |table| table.search_cost(IndexKind::BTree)),
        conversion("search a hash index", |table| table.search_cost(IndexKind::Hash)),
        conversion("search a GIN index", |table| table.search_cost(IndexKind::Gin)),
        conversion("search a BRIN index", |table| table.search_cost(IndexKind::Brin)),
    ]
}

fn transfer_cost(node: &Node<'_>, row: &'static str, byte: &'static str) -> Cost {
    Cost::of(row, node.estimate().rows).and(byte, node.estimate().bytes())
}

/// The rows of the task's input. The query's result is held back for as long as they could be declined.
fn fetch_with(
    server: &Arc<Server>,
    mut task: Task,
    rows: impl FnOnce(Fetch, Relation) -> BatchStream,
) -> Result<Data> {
    let relation: Relation = task.input()?;
    // The server's own functions have no estimate to go by, and every plan would call them.
    if relation.select().is_read_only() {
        task.forbid_restart();
    }
    let may_decline_late = relation.may_decline_late();
    let rows = rows(Fetch::for_task(server.clone(), &task), relation);
    let hold = task.hold_result();
    Ok(Data::new(if may_decline_late { hold.until_end_of(rows) } else { hold.until_start_of(rows) }))
}

fn fetching(postgis: &PostGis) -> Vec<Conversion> {
    let server = postgis.server.clone();
    let servers = postgis.server.clone();
    let max_connections = MAX_PARALLEL_CONNECTIONS.min(server.options.connections() - 1);
    let distance = server.distance;
    let framing = move |node: &Node<'_>| {
        let bytes = distance.framing_bytes(node.schema().fields().len());
        Cost::of("postgis.fetch.byte", bytes * node.estimate().rows)
    };
    let serial = Conversion::new(
        "fetch from PostGIS",
        (postgis.relation_channel(), Channel::STREAM),
        move |node| {
            let asking = Cost::of("postgis.round_trip", 1.0).and("postgis.statement", 1.0).at_start();
            Some(asking.plus(framing(node)).plus(transfer_cost(
                node,
                "postgis.fetch.row",
                "postgis.fetch.byte",
            )))
        },
        move |task| ready(fetch_with(&server, task, Fetch::rows)),
    );
    let parallel = Conversion::new(
        "fetch in parallel",
        (postgis.table_channel(), Channel::STREAM),
        move |node| {
            let connections = max_connections.min(node.threads());
            let table = TableAccess::of(node).filter(|table| table.can_be_split() && connections > 1)?;
            // The connections share the server's work for each row, but not the decoding or the network.
            let fetched = Cost::of("postgis.fetch.row", node.estimate().rows).shared_by(connections);
            let cost = table.scan_cost().plus(fetched).plus(framing(node)).plus(transfer_cost(
                node,
                "postgis.parallel.row",
                "postgis.fetch.byte",
            ));
            let asking = Cost::of("postgis.connect", 1.0).and("postgis.round_trip", 10.0);
            Some(asking.and("postgis.statement", 1.0).at_start().plus(cost))
        },
        move |task| {
            let connections = max_connections.min(task.workers().threads());
            ready(fetch_with(&servers, task, |fetch, table| fetch.rows_in_parallel(table, connections)))
        },
    );
    vec![serial.remote().pipelined().cancellable(), parallel.remote().unordered().pipelined().cancellable()]
}

pub(crate) fn scratch_cost(node: &Node<'_>) -> Cost {
    let copied = transfer_cost(node, "postgis.upload.row", "postgis.upload.byte");
    copied.and("postgis.scratch.table", 1.0).and("postgis.round_trip", 7.0)
}

/// Text may have a character that the server cannot hold, and geometry a ring that it refuses.
fn may_be_declined(sent: &DataType) -> bool {
    match sent {
        DataType::List(item) | DataType::LargeList(item) => may_be_declined(item.data_type()),
        DataType::Dictionary(_, values) => may_be_declined(values),
        other => other.is_string() || other.is_binary(),
    }
}

fn sending(postgis: &PostGis) -> Vec<Conversion> {
    let sendable = |node: &Node<'_>, fits: fn(WireType) -> bool| {
        let mut types = node.schema().fields().iter().map(|field| field.data_type());
        types.all(|given| {
            WireType::of(given).is_some_and(fits) && !(node.was_declined() && may_be_declined(given))
        })
    };
    let allows_scratch = postgis.allows_scratch_tables();
    let scratch = Conversion::new(
        "copy to a scratch table",
        (Channel::STREAM, postgis.relation_channel()),
        move |node| (allows_scratch && sendable(node, |_| true)).then(|| scratch_cost(node)),
        |mut task| async move { Ok(Data::new(send::scratch_table(task.input()?, task.schema()))) },
    );
    let parameters = Conversion::new(
        "send as parameters",
        (Channel::MEMORY, postgis.relation_channel()),
        move |node| {
            // They are copied once to be joined, once to be encoded, and once to be sent.
            (sendable(node, |wire| wire.array().is_some()) && node.fits(4.0 * node.estimate().bytes()))
                .then(|| transfer_cost(node, "postgis.parameter.row", "postgis.parameter.byte"))
        },
        |mut task| async move {
            let batches = task.input::<Stored>()?.in_memory();
            let batches =
                batches.ok_or_else(|| task.memory().exhausted("what is sent to PostGIS as parameters"))?;
            send::parameters(batches, task.schema()).map(Data::new)
        },
    );
    vec![scratch.remote().unordered(), parameters.remote().unordered()]
}
