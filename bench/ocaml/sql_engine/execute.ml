open Query

let find_table database name =
  try List.assoc name database with Not_found -> raise (Error ("no table " ^ name))

let within layout expr = List.for_all (fun name -> List.mem name layout) (columns expr)

(* The rows of [table] that may join a row of [layout]. *)
let candidates layout table conditions =
  let through_index = function
    | Comparison ("=", Column name, key) when within layout key ->
        let key = Evaluate.on_row layout key in
        Option.map (fun find row -> List.to_seq (find (key row))) (Table.index table name)
    | _ -> None
  in
  Option.value (List.find_map through_index conditions) ~default:(fun _ -> Table.scan table)

let join (layout, rows, conditions) table =
  let matching = candidates layout table conditions in
  let layout = layout @ Table.columns table in
  let ready, waiting = List.partition (within layout) conditions in
  let joined = Seq.concat_map (fun row -> Seq.map (Array.append row) (matching row)) rows in
  (layout, Seq.filter (Evaluate.all_hold layout ready) joined, waiting)

let groups layout query rows =
  if query.group_by <> [] then (
    let keys = List.map (Evaluate.on_row layout) query.group_by and table = Hashtbl.create 64 in
    let add row =
      let key = List.map (fun get -> get row) keys in
      Hashtbl.replace table key (row :: Option.value (Hashtbl.find_opt table key) ~default:[])
    in
    Seq.iter add rows;
    Hashtbl.to_seq_values table)
  else if List.exists Evaluate.has_aggregate query.outputs then Seq.return (List.of_seq rows)
  else Seq.map (fun row -> [ row ]) rows

let rec compare_keys directions xs ys =
  match (directions, xs, ys) with
  | direction :: directions, x :: xs, y :: ys -> (
      match Value.compare x y with
      | 0 -> compare_keys directions xs ys
      | order -> if direction = `Descending then -order else order)
  | _ -> 0

let select database query =
  let tables = List.map (find_table database) query.tables in
  let layout, rows, unplaced = List.fold_left join ([], Seq.return [||], query.conditions) tables in
  let rows = Seq.filter (Evaluate.all_hold layout unplaced) rows in
  let project exprs =
    let getters = List.map (Evaluate.on_group layout) exprs in
    fun group -> List.map (fun get -> get group) getters
  in
  let keys, directions = List.split query.order_by in
  let key = project keys and output = project query.outputs in
  groups layout query rows
  |> Seq.map (fun group -> (key group, group))
  |> List.of_seq
  |> List.stable_sort (fun (a, _) (b, _) -> compare_keys directions a b)
  |> List.take (Option.value query.limit ~default:max_int)
  |> List.map (fun (_, group) -> output group)

let statement database = function
  | Select query -> select database query
  | Update { table; column; expr; where } ->
      let table = find_table database table in
      if Option.is_some (Table.index table column) then raise (Error "cannot update an indexed column");
      let layout = Table.columns table in
      let position = Evaluate.position layout column and compute = Evaluate.on_row layout expr in
      let rows = List.of_seq (Seq.filter (Evaluate.all_hold layout where) (candidates [] table where [||])) in
      List.iter (fun row -> row.(position) <- compute row) rows;
      [ [ Int (List.length rows) ] ]
