//! The binder: from a query's syntax tree to a logical plan with PostgreSQL's meaning.
//!
//! One walk of the tree resolves each name, gives each expression its PostgreSQL [`Type`], picks each overload and
//! inserts the casts. Where DataFusion's own operation gives PostgreSQL's answer the plan has that, so that the
//! optimizer knows it. Elsewhere it calls a kernel of `kelir-functions`:
//!
//! ```text
//! SELECT x::int FROM t WHERE x > 0.5    =>    Projection cast<integer>(t.x) AS x
//!                                               Filter t.x > Float64(0.5)
//! ```
//!
//! Each table reference gets a qualifier that no other in the statement has. So a column means the same everywhere,
//! also inside a subquery, where it is an outer reference. `decorrelate` removes those later.

mod errors;
mod expr;
mod from;
mod query;
mod result;
mod scope;
mod types;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion_common::{Column, ScalarValue, TableReference};
use datafusion_expr::{Expr, LogicalPlan, ScalarUDF};
use kelir_functions::{Signature, Type};
use sqlparser::ast;

use self::query::Cte;
pub use self::result::with_exact_numerics;
use self::scope::{Columns, Namespace, Scope};
use crate::optimizer::fold_constant;
use crate::{Result, Session, limits, volatile};

/// The schemas that hold PostgreSQL's and PostGIS's own functions in most databases.
pub(crate) const USUAL_SCHEMAS: [&str; 4] = ["pg_catalog", "public", "postgis", "extensions"];

/// One overload of a function that only a server has.
#[derive(Debug, Clone)]
pub struct Routine {
    /// What it takes and gives.
    pub signature: Signature,
    /// What a plan calls, with an argument of the right type for each parameter.
    pub function: Arc<ScalarUDF>,
}

/// The key of a table in the map that a statement is planned with. A bare name matches in any letter case.
pub fn table_key(reference: &TableReference) -> String {
    match reference {
        TableReference::Bare { table } => table.to_lowercase(),
        in_catalog => in_catalog.to_string(),
    }
}

/// A name in lower case, unless it is quoted.
pub(crate) fn normalized(name: &ast::Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

/// Plans `query`. `tables` has each table that it names, and `routines` the functions that the dialect lacks.
pub(crate) fn query(
    query: &ast::Query,
    tables: &HashMap<String, LogicalPlan>,
    routines: &HashMap<String, Vec<Routine>>,
    session: &dyn Session,
) -> Result<LogicalPlan> {
    let mut binder = Binder::new(tables, routines, session);
    binder.whole_rows = scope::whole_row_candidates(query);
    let relation = binder.query(query, None)?;
    let plan = result::export(relation)?;
    limits::check_plan(&plan)?;
    Ok(volatile::identify_calls(plan)?)
}

/// The value of `expr` as a plugin gets it, if that is a constant. An integer is a `bigint`, and a fraction a float.
pub(crate) fn constant(expr: &ast::Expr, session: &dyn Session) -> Result<Option<ScalarValue>> {
    let tables = HashMap::new();
    let routines = HashMap::new();
    let mut binder = Binder::new(&tables, &routines, session);
    let mut value = binder.expr(expr, &Scope::new(&Namespace::default(), None))?;
    if value.sql_type.is_integer() {
        value = binder.cast(value, &Type::Int8)?;
    }
    Ok(fold_constant(&binder.for_plugin(value)?.expr))
}

/// An expression with its type.
#[derive(Debug, Clone)]
struct Typed {
    expr: Expr,
    sql_type: Type,
}

impl Typed {
    fn new(expr: Expr, sql_type: Type) -> Self {
        Self { expr, sql_type }
    }

    fn boolean(expr: Expr) -> Self {
        Self::new(expr, Type::Bool)
    }
}

/// A value under the name by which SQL knows it.
#[derive(Debug, Clone)]
struct Named {
    name: String,
    value: Typed,
}

/// The rows of a query.
#[derive(Clone)]
struct Relation {
    plan: LogicalPlan,
    /// SQL's name and type for each column of the plan. Unlike the plan's own names, these may repeat.
    columns: Vec<(String, Type)>,
}

impl Relation {
    /// Its columns, as expressions over its plan.
    fn values(&self) -> Vec<Named> {
        let columns = self.plan.schema().columns().into_iter().zip(&self.columns);
        let named = |(column, (name, sql_type)): (Column, &(String, Type))| Named {
            name: name.clone(),
            value: Typed::new(Expr::Column(column), sql_type.clone()),
        };
        columns.map(named).collect()
    }
}

/// What is known about one statement while it is bound.
struct Binder<'a> {
    session: &'a dyn Session,
    tables: &'a HashMap<String, LogicalPlan>,
    routines: &'a HashMap<String, Vec<Routine>>,
    /// The CTEs that can be named, with the innermost last.
    ctes: Vec<Cte>,
    columns: Columns,
    /// The qualifiers that are taken.
    qualifiers: HashSet<String>,
    /// The primary key of each reference to a table, if that has one.
    table_keys: HashMap<TableReference, Option<Vec<Column>>>,
    /// The names that may stand for a whole row somewhere.
    whole_rows: HashSet<String>,
    /// The windows that are bound, by the address of their `WINDOW` clause and their name.
    named_windows: HashMap<(*const ast::NamedWindowDefinition, String), expr::Window>,
    generated_names: usize,
}

impl<'a> Binder<'a> {
    fn new(
        tables: &'a HashMap<String, LogicalPlan>,
        routines: &'a HashMap<String, Vec<Routine>>,
        session: &'a dyn Session,
    ) -> Self {
        Self {
            session,
            tables,
            routines,
            ctes: Vec::new(),
            columns: Columns::default(),
            qualifiers: HashSet::new(),
            table_keys: HashMap::new(),
            whole_rows: HashSet::new(),
            named_windows: HashMap::new(),
            generated_names: 0,
        }
    }

    /// `name` for its first use as a qualifier, and then `name_2`, `name_3` and so on.
    fn new_qualifier(&mut self, name: &str) -> TableReference {
        let mut qualifier = name.to_owned();
        let mut uses = 1;
        while !self.qualifiers.insert(qualifier.clone()) {
            uses += 1;
            qualifier = format!("{name}_{uses}");
        }
        TableReference::bare(qualifier)
    }

    /// A name for a column that the query does not name.
    fn new_name(&mut self, purpose: &str) -> String {
        self.generated_names += 1;
        format!("__{purpose}_{}", self.generated_names)
    }
}
