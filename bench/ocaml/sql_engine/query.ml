(* The syntax tree of the SQL that the engine understands. Column names are unique across tables. *)

type aggregate = Count | Sum | Min | Max

type expr =
  | Constant of Value.t
  | Column of string
  | Arithmetic of char * expr * expr
  | Comparison of string * expr * expr
  | Aggregate of aggregate * expr

type select = {
  outputs : expr list;
  tables : string list;
  conditions : expr list;
  group_by : expr list;
  order_by : (expr * [ `Ascending | `Descending ]) list;
  limit : int option;
}

type statement =
  | Select of select
  | Update of { table : string; column : string; expr : expr; where : expr list }

exception Error of string

let rec columns = function
  | Constant _ -> []
  | Column name -> [ name ]
  | Arithmetic (_, a, b) | Comparison (_, a, b) -> columns a @ columns b
  | Aggregate (_, a) -> columns a
