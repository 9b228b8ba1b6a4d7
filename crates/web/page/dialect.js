// The words of Kelir's SQL. A stock dialect would colour and offer hundreds that mean nothing here.

import { SQLDialect } from "./vendor/codemirror.js";

const KEYWORDS = `all and any as asc between by case cast cross desc distinct else end escape except exists extract
  filter first following from full group having ilike in inner intersect interval is join last left like limit natural
  not nulls offset on or order outer over partition preceding qualify range right rows select then unbounded union
  using values when where window with`;
const TYPES = "bigint boolean date decimal double float geography geometry int integer real text timestamp varchar";

export const DIALECT = SQLDialect.define({
  keywords: KEYWORDS.split(/\s+/).join(" "),
  types: TYPES,
  specialVar: "$",
  operatorChars: "+-*/<>=~!%^&|:",
});
