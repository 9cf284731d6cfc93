(* The syntax tree of a small imperative language with integers, booleans and arrays. *)

type typ = Int | Bool | Array
type operator = Add | Sub | Mul | Div | Mod | Less | Equal

type expr =
  | Number of int
  | Truth of bool
  | Variable of string
  | Binary of operator * expr * expr
  | Not of expr
  | And of expr * expr
  | Index of expr * expr
  | New_array of expr
  | Call of string * expr list

type statement =
  | Declare of string * expr
  | Assign of string * expr
  | Store of expr * expr * expr
  | If of expr * statement list * statement list
  | While of expr * statement list
  | Return of expr

type definition = {
  name : string;
  parameters : (string * typ) list;
  result : typ;
  body : statement list;
}

exception Error of string

let error format = Printf.ksprintf (fun message -> raise (Error message)) format

let calculate operator a b =
  match operator with
  | Add -> a + b
  | Sub -> a - b
  | Mul -> a * b
  | Div -> a / b
  | Mod -> a mod b
  | Less -> Bool.to_int (a < b)
  | Equal -> Bool.to_int (a = b)
