type t = Atom of string | Int of int | Var of variable | Compound of string * t array
and variable = { id : int; mutable binding : t option }

let last_id = ref 0

let fresh () =
  incr last_id;
  Var { id = !last_id; binding = None }

let rec deref = function Var { binding = Some term; _ } -> deref term | term -> term
let of_list items = List.fold_right (fun head tail -> Compound (".", [| head; tail |])) items (Atom "[]")

let rec to_list term =
  match deref term with Compound (".", [| head; tail |]) -> head :: to_list tail | _ -> []

let copy term =
  let renamed = Hashtbl.create 8 in
  let rec go term =
    match deref term with
    | Var { id; _ } ->
        if not (Hashtbl.mem renamed id) then Hashtbl.add renamed id (fresh ());
        Hashtbl.find renamed id
    | Compound (name, args) -> Compound (name, Array.map go args)
    | constant -> constant
  in
  go term

let rank = function Var _ -> 0 | Int _ -> 1 | Atom _ -> 2 | Compound _ -> 3

let rec compare a b =
  match (deref a, deref b) with
  | Var v, Var w -> Int.compare v.id w.id
  | Int m, Int n -> Int.compare m n
  | Atom f, Atom g -> String.compare f g
  | Compound (f, xs), Compound (g, ys) -> (
      match Stdlib.compare (Array.length xs, f) (Array.length ys, g) with
      | 0 -> Seq.compare compare (Array.to_seq xs) (Array.to_seq ys)
      | order -> order)
  | a, b -> rank a - rank b

type mark = int

let trail : variable Stack.t = Stack.create ()
let mark () = Stack.length trail

let undo_to mark =
  while Stack.length trail > mark do
    (Stack.pop trail).binding <- None
  done

let rec unify a b =
  match (deref a, deref b) with
  | Var v, Var w when v == w -> true
  | Var v, term | term, Var v ->
      v.binding <- Some term;
      Stack.push v trail;
      true
  | Atom f, Atom g -> String.equal f g
  | Int m, Int n -> m = n
  | Compound (f, xs), Compound (g, ys) ->
      String.equal f g && Array.length xs = Array.length ys && Array.for_all2 unify xs ys
  | _ -> false
