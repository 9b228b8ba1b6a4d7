//! The operators of SQL on the server.

use kelir_core::plugin::common::{DFSchema, NullEquality};
use kelir_core::plugin::logical::{FetchType, Join, LogicalPlan, Operator, SkipType, binary_expr};
use kelir_core::plugin::{Alternative, Channel, Cost, Data, Mapping, Node, Platform, Task};
use kelir_core::{Error, Expr, JoinType};

use crate::access::scanned_table;
use crate::index_join::index_joins;
use crate::ordered_scan::ordered_scan_cost;
use crate::wire::WireType;
use crate::{Generator, PostGis, Relation, Sql, TableAccess, Value};

impl PostGis {
    /// The alternative that runs `node` here as `write` spells it, from the channels in `inputs`.
    ///
    /// `write` is tried on stand-in inputs first, and there is no alternative if it gives nothing.
    pub fn alternative(
        &self,
        node: &Node<'_>,
        channels: (Vec<Channel>, Channel),
        cost: Cost,
        write: impl Fn(&LogicalPlan, Vec<Relation>, Generator<'_>) -> Option<Relation> + Send + Sync + 'static,
    ) -> Option<Alternative> {
        let placeholder = |(input, channel): (&Node<'_>, &Channel)| {
            // An index can give the server a spelling for an expression that otherwise has none.
            if *channel == self.table_channel()
                && let Some(keyed) = TableAccess::of(input).and_then(|table| table.keyed_relation())
            {
                return keyed;
            }
            Relation::new(Sql::default(), vec![Value::plain(Sql::default()); input.schema().fields().len()])
        };
        if node.schema().fields().iter().any(|field| WireType::of(field.data_type()).is_none()) {
            return None;
        }
        write(
            node.plan(),
            node.inputs().iter().zip(&channels.0).map(placeholder).collect(),
            self.generator(node.registry(), node.was_declined()),
        )?;
        let postgis = self.clone();
        Some(Alternative::new(self.id(), channels, cost, move |mut task: Task| {
            if let Some((table, columns)) = scanned_table(task.plan()) {
                table.warn_of_arcs(&columns, &*task.warning_handler());
            }
            let relation = task.inputs().map(|inputs| {
                write(task.plan(), inputs, postgis.generator(task.registry(), task.was_declined()))
            });
            let refused = || {
                Error::Data(
                    "a subquery gave a value that PostGIS cannot hold: run this on another platform".into(),
                )
            };
            std::future::ready(relation.and_then(|relation| relation.map(Data::new).ok_or_else(refused)))
        }))
    }
}

impl Mapping for PostGis {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let rows = node.input_rows();
        let output = node.estimate().rows;
        let calls = node.calls(&self.id());
        let expressions = Cost::of("postgis.expression.row", rows * node.operations()).plus(calls.clone());
        let over = |channel: Channel, cost| {
            self.alternative(node, (vec![channel.clone(); node.inputs().len()], channel), cost, write)
        };
        let cost = match node.plan() {
            scan if scanned_table(scan).is_some_and(|(table, _)| table.is_on(self)) => {
                return over(self.table_channel(), Cost::default()).into_iter().collect();
            }
            LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => {
                return [
                    over(self.table_channel(), Cost::default()),
                    over(self.relation_channel(), expressions).map(Alternative::pipelined),
                ]
                .into_iter()
                .flatten()
                .collect();
            }
            LogicalPlan::Limit(_) | LogicalPlan::Union(_) => {
                return Vec::from_iter(
                    over(self.relation_channel(), Cost::default()).map(Alternative::pipelined),
                );
            }
            LogicalPlan::Aggregate(all) if all.group_expr.is_empty() => {
                expressions.and("postgis.aggregate.row", rows)
            }
            LogicalPlan::Aggregate(_) => expressions.and("postgis.group.row", rows),
            LogicalPlan::Sort(_) => expressions.and("postgis.sort.comparison", rows * output.max(2.0).log2()),
            LogicalPlan::Join(join) if join.join_type == JoinType::Full && !node.is_repeatable() => {
                return Vec::new();
            }
            LogicalPlan::Join(join)
                if join.on.is_empty() || join.null_equality == NullEquality::NullEqualsNull =>
            {
                let pairs: f64 = node.inputs().iter().map(|input| input.estimate().rows).product();
                Cost::of("postgis.loop.pair", pairs * (1.0 + node.operations())).plus(calls)
            }
            LogicalPlan::Join(_) => {
                let built = node.inputs().iter().map(|input| input.estimate().rows).fold(rows, f64::min);
                let building = Cost::of("postgis.hash.row", built).at_start();
                building.plus(expressions).and("postgis.hash.row", rows - built + output)
            }
            _ => return Vec::new(),
        };
        let plain = over(self.relation_channel(), cost).map(|alternative| match node.probe_side() {
            Some(side) => alternative.pipelined_from(side),
            None => alternative,
        });
        let in_order = ordered_scan_cost(self, node).and_then(|cost| {
            self.alternative(node, (vec![self.table_channel()], self.relation_channel()), cost, write)
        });
        let in_order = in_order.map(|it| it.named("the order of a B-tree"));
        plain.into_iter().chain(in_order).chain(index_joins(self, node)).collect()
    }
}

pub(crate) fn write(plan: &LogicalPlan, inputs: Vec<Relation>, generator: Generator<'_>) -> Option<Relation> {
    if let Some((table, columns)) = scanned_table(plan) {
        return Some(table.scan(&columns));
    }
    if let LogicalPlan::Union(_) = plan {
        return Some(Relation::union(inputs));
    }
    let mut inputs = inputs.into_iter();
    let input = inputs.next()?.open();
    let schema = plan.inputs()[0].schema();
    let value = |expr: &Expr| generator.value(expr, schema, input.columns());
    Some(match plan {
        LogicalPlan::Projection(projection) => {
            let columns = projection.expr.iter().map(value).collect::<Option<_>>()?;
            input.project(columns)
        }
        LogicalPlan::Filter(filter) => {
            let condition = value(&filter.predicate)?;
            input.filter(condition.to_plain())
        }
        LogicalPlan::Sort(sort) => {
            let keys = sort
                .expr
                .iter()
                .map(|key| generator.sort_key(key, schema, input.columns()))
                .collect::<Option<_>>()?;
            let sorted = input.sort(keys);
            if sort.fetch.is_some() { sorted.limit(0, sort.fetch) } else { sorted }
        }
        LogicalPlan::Limit(limit) => match (limit.get_skip_type().ok()?, limit.get_fetch_type().ok()?) {
            (SkipType::Literal(skip), FetchType::Literal(fetch)) => input.limit(skip, fetch),
            _ => return None,
        },
        LogicalPlan::Aggregate(aggregate) => {
            let keys = aggregate
                .group_expr
                .iter()
                .map(|key| generator.comparable(key, schema, input.columns()).map(Value::plain));
            let columns = keys.chain(aggregate.aggr_expr.iter().map(value)).collect::<Option<_>>()?;
            input.sort(Vec::new()).project(columns).grouped(aggregate.group_expr.len())
        }
        LogicalPlan::Join(join) if !join.null_aware => {
            let schema = join.left.schema().join(join.right.schema()).ok()?;
            let terms = join_terms(join);
            input.join(inputs.next()?, join.join_type, &|left, right| {
                generator.all_of(&terms, &schema, &[left, right].concat())
            })?
        }
        _ => return None,
    })
}

fn join_terms(join: &Join) -> Vec<Expr> {
    let equal = if join.null_equality == NullEquality::NullEqualsNull {
        Operator::IsNotDistinctFrom
    } else {
        Operator::Eq
    };
    join.on
        .iter()
        .map(|(left, right)| binary_expr(left.clone(), equal, right.clone()))
        .chain(join.filter.clone())
        .collect()
}

impl Generator<'_> {
    /// The condition that all `terms` hold.
    pub fn all_of(&self, terms: &[Expr], schema: &DFSchema, columns: &[Value]) -> Option<Sql> {
        let terms = terms
            .iter()
            .map(|term| Some(self.value(term, schema, columns)?.to_plain()))
            .collect::<Option<Vec<_>>>()?;
        Some(if terms.is_empty() { Sql::text("true") } else { Sql::joined(terms, " AND ") })
    }
}
