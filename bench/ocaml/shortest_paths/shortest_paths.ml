(* Graph search on a random road map: Dijkstra's algorithm and A* over a pairing heap, and a
   breadth-first search. *)

module Pairing_heap (Key : Map.OrderedType) = struct
  type 'a t = Empty | Heap of Key.t * 'a * 'a t list

  let merge a b =
    match (a, b) with
    | Empty, heap | heap, Empty -> heap
    | Heap (k, x, xs), Heap (l, y, ys) ->
        if Key.compare k l <= 0 then Heap (k, x, b :: xs) else Heap (l, y, a :: ys)

  let add key item heap = merge (Heap (key, item, [])) heap

  let rec merge_pairs = function
    | a :: b :: rest -> merge (merge a b) (merge_pairs rest)
    | [ heap ] -> heap
    | [] -> Empty

  let pop = function Empty -> None | Heap (_, item, children) -> Some (item, merge_pairs children)
end

module Frontier = Pairing_heap (Int)

type edge = { target : int; cost : int }
type graph = { side : int; edges : edge list array }

let least_cost = 10

let road_map side =
  let edges = Array.make (side * side) [] in
  let connect a b =
    if Random.int 100 < 85 then (
      let cost = least_cost + Random.int 15 in
      edges.(a) <- { target = b; cost } :: edges.(a);
      edges.(b) <- { target = a; cost } :: edges.(b))
  in
  for town = 0 to (side * side) - 1 do
    if town mod side > 0 then connect town (town - 1);
    if town >= side then connect town (town - side)
  done;
  { side; edges }

type route = { length : int; towns : int list; settled : int }

let search ~estimate graph source goal =
  let best = Array.make (Array.length graph.edges) max_int in
  let rec loop settled frontier =
    match Frontier.pop frontier with
    | None -> None
    | Some ((town, length, towns), _) when town = goal -> Some { length; towns; settled }
    | Some ((town, length, _), frontier) when length > best.(town) -> loop settled frontier
    | Some ((town, length, towns), frontier) ->
        let relax frontier { target; cost } =
          let length = length + cost in
          if length >= best.(target) then frontier
          else (
            best.(target) <- length;
            Frontier.add (length + estimate target) (target, length, target :: towns) frontier)
        in
        loop (settled + 1) (List.fold_left relax frontier graph.edges.(town))
  in
  best.(source) <- 0;
  loop 0 (Frontier.add 0 (source, 0, [ source ]) Frontier.Empty)

let manhattan { side; _ } goal town =
  least_cost * (abs ((goal / side) - (town / side)) + abs ((goal mod side) - (town mod side)))

let farthest_in_hops graph source =
  let seen = Array.make (Array.length graph.edges) false and queue = Queue.create () in
  let visit hops town =
    if not seen.(town) then (
      seen.(town) <- true;
      Queue.add (town, hops) queue)
  in
  let rec loop last =
    match Queue.take_opt queue with
    | None -> last
    | Some (town, hops) ->
        List.iter (fun edge -> visit (hops + 1) edge.target) graph.edges.(town);
        loop (town, hops)
  in
  visit 0 source;
  loop (source, 0)

let () =
  let side = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 200 in
  Random.init 19;
  let graph = road_map side in
  for _ = 1 to 6 do
    let source = Random.int (side * side) in
    let goal, hops = farthest_in_hops graph source in
    let plain = Option.get (search ~estimate:(fun _ -> 0) graph source goal) in
    let guided = Option.get (search ~estimate:(manhattan graph goal) graph source goal) in
    assert (plain.length = guided.length);
    Printf.printf "%d to %d: %d hops at least; cost %d through %d towns; settled %d, or %d by A*\n"
      source goal hops plain.length (List.length plain.towns) plain.settled guided.settled
  done
