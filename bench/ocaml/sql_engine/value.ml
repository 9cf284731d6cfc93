type t = Null | Int of int | Real of float | Text of string

let to_float = function
  | Int n -> float n
  | Real x -> x
  | Null | Text _ -> invalid_arg "not a number"

let compare a b =
  match (a, b) with
  | Int m, Int n -> Int.compare m n
  | (Int _ | Real _), (Int _ | Real _) -> Float.compare (to_float a) (to_float b)
  | _ -> Stdlib.compare a b

let arithmetic operator a b =
  match (operator, a, b) with
  | _, Null, _ | _, _, Null | '/', _, Int 0 -> Null
  | '+', Int m, Int n -> Int (m + n)
  | '-', Int m, Int n -> Int (m - n)
  | '*', Int m, Int n -> Int (m * n)
  | '/', Int m, Int n -> Int (m / n)
  | '+', _, _ -> Real (to_float a +. to_float b)
  | '-', _, _ -> Real (to_float a -. to_float b)
  | '*', _, _ -> Real (to_float a *. to_float b)
  | _ -> Real (to_float a /. to_float b)

let of_bool b = if b then Int 1 else Int 0
let is_true = function Null | Int 0 -> false | _ -> true

let to_string = function
  | Null -> "null"
  | Int n -> string_of_int n
  | Real x -> Printf.sprintf "%.2f" x
  | Text text -> text
