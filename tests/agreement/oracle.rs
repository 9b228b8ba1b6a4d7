//! PostgreSQL with the reference settings, whose answers Kelir must give.

use tokio_postgres::types::{Kind, Type};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use crate::outcome::{Answer, Column, Failure, Outcome, Row};
use crate::support::Database;

/// A connection to the reference database.
pub struct Oracle {
    pub client: Client,
}

impl Oracle {
    /// Creates the reference database beside `database`, which keeps the server's ICU collation for Kelir to read.
    pub async fn create(database: &Database) -> Self {
        let name = database.answer("SELECT current_database()").await.remove(0).remove(0);
        let create = format!(
            "CREATE DATABASE {name}_reference TEMPLATE template0 ENCODING 'UTF8'
               LOCALE_PROVIDER libc LC_COLLATE 'C' LC_CTYPE 'C.UTF-8'"
        );
        database.client.batch_execute(&create).await.unwrap();
        let oracle = Self::connect(database).await;
        oracle.client.batch_execute("CREATE EXTENSION postgis; CREATE EXTENSION citext").await.unwrap();
        oracle
    }

    /// A further connection, with temporary tables of its own.
    pub async fn connect(database: &Database) -> Self {
        let url = format!("{}_reference", database.url);
        let (client, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute("SET timezone = 'UTC'; SET jit = off").await.unwrap();
        Self { client }
    }

    pub async fn major_version(&self) -> i32 {
        let sql = "SELECT current_setting('server_version_num')::int / 10000";
        self.client.query_one(sql, &[]).await.unwrap().get(0)
    }

    pub async fn run(&self, sql: &str) -> Outcome {
        self.answer(sql).await.map_err(|error| {
            let error = error.as_db_error().unwrap_or_else(|| panic!("the oracle is lost at {sql}: {error}"));
            Failure { sqlstate: error.code().code().to_owned(), message: error.message().to_owned() }
        })
    }

    async fn answer(&self, sql: &str) -> Result<Answer, tokio_postgres::Error> {
        let statement = self.client.prepare(sql).await?;
        let columns: Vec<_> = statement
            .columns()
            .iter()
            .map(|column| Column { name: column.name().to_owned(), type_name: type_name(column.type_()) })
            .collect();
        let mut rows: Vec<Row> = Vec::new();
        for message in self.client.simple_query(sql).await? {
            if let SimpleQueryMessage::Row(row) = message {
                rows.push((0..row.len()).map(|i| row.get(i).map(str::to_owned)).collect());
            }
        }
        for (position, column) in statement.columns().iter().enumerate() {
            if columns[position].type_name == "geometry" {
                self.convert_to_wkt(&mut rows, position, column.type_()).await?;
            }
        }
        Ok(Answer { columns, rows })
    }

    /// Coordinates need only agree to 1e-9, which hexadecimal WKB would not show.
    async fn convert_to_wkt(
        &self,
        rows: &mut [Row],
        position: usize,
        sql_type: &Type,
    ) -> Result<(), tokio_postgres::Error> {
        let values: Vec<_> = rows.iter_mut().map(|row| row[position].take()).collect();
        let sql =
            format!("SELECT ST_AsText(value::{}::geometry) FROM unnest($1::text[]) value", sql_type.name());
        for (row, converted) in rows.iter_mut().zip(self.client.query(&sql, &[&values]).await?) {
            row[position] = converted.get(0);
        }
        Ok(())
    }
}

/// Kelir's name for a type.
fn type_name(sql_type: &Type) -> String {
    if let Kind::Array(item) = sql_type.kind() {
        return format!("{}[]", type_name(item));
    }
    let name = match sql_type.name() {
        "bool" => "boolean",
        "int2" => "smallint",
        "int4" => "integer",
        "int8" => "bigint",
        "float4" => "real",
        "float8" => "double precision",
        "varchar" | "name" | "regtype" => "text",
        "time" => "time without time zone",
        "timestamp" => "timestamp without time zone",
        "timestamptz" => "timestamp with time zone",
        "geography" | "box2d" | "box3d" => "geometry",
        "_record" => "record[]",
        other => other,
    };
    name.to_owned()
}
