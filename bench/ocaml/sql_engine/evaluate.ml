open Query

let position layout name =
  match List.find_index (String.equal name) layout with
  | Some i -> i
  | None -> raise (Error ("no column " ^ name))

let relation = function
  | "<" -> fun order -> order < 0
  | ">" -> fun order -> order > 0
  | "=" -> fun order -> order = 0
  | _ -> fun order -> order <> 0

let rec compile ~column ~aggregate expr =
  let binary combine a b =
    let a = compile ~column ~aggregate a and b = compile ~column ~aggregate b in
    fun input -> combine (a input) (b input)
  in
  match expr with
  | Constant value -> Fun.const value
  | Column name -> column name
  | Aggregate (kind, argument) -> aggregate kind argument
  | Arithmetic (operator, a, b) -> binary (Value.arithmetic operator) a b
  | Comparison (sign, a, b) ->
      let holds = relation sign in
      let test a b =
        match (a, b) with
        | Value.Null, _ | _, Value.Null -> Value.Null
        | _ -> Value.of_bool (holds (Value.compare a b))
      in
      binary test a b

let on_row layout =
  let column name =
    let i = position layout name in
    fun (row : Table.row) -> row.(i)
  in
  compile ~column ~aggregate:(fun _ _ -> raise (Error "misplaced aggregate"))

let accumulate kind (total : Value.t) (value : Value.t) : Value.t =
  match (kind, total, value) with
  | _, _, Null -> total
  | Count, _, _ -> Value.arithmetic '+' total (Int 1)
  | _, Null, _ -> value
  | Sum, _, _ -> Value.arithmetic '+' total value
  | Min, _, _ -> if Value.compare value total < 0 then value else total
  | Max, _, _ -> if Value.compare value total > 0 then value else total

let on_group layout =
  let column name =
    let get = on_row layout (Column name) in
    function [] -> Value.Null | row :: _ -> get row
  in
  let aggregate kind argument =
    let get = on_row layout argument in
    List.fold_left (fun total row -> accumulate kind total (get row)) (if kind = Count then Int 0 else Null)
  in
  compile ~column ~aggregate

let all_hold layout conditions =
  let tests = List.map (on_row layout) conditions in
  fun row -> List.for_all (fun test -> Value.is_true (test row)) tests

let rec has_aggregate = function
  | Aggregate _ -> true
  | Constant _ | Column _ -> false
  | Arithmetic (_, a, b) | Comparison (_, a, b) -> has_aggregate a || has_aggregate b
