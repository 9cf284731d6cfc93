(* Builds, transforms and drops many short-lived trees beside one that lives throughout. *)

type tree = Leaf | Node of tree * int * tree

let rec build depth label =
  if depth = 0 then Leaf
  else Node (build (depth - 1) (2 * label), label, build (depth - 1) ((2 * label) + 1))

let rec size = function
  | Leaf -> 0
  | Node (left, _, right) -> size left + 1 + size right

let rec mirror = function
  | Leaf -> Leaf
  | Node (left, label, right) -> Node (mirror right, label, mirror left)

let rec map f = function
  | Leaf -> Leaf
  | Node (left, label, right) ->
      let left = map f left in
      let label = f label in
      Node (left, label, map f right)

let rec fold f acc = function
  | Leaf -> acc
  | Node (left, label, right) -> fold f (f (fold f acc left) label) right

(* Cuts off every subtree whose root fails the test. *)
let rec prune keep = function
  | Node (left, label, right) when keep label -> Node (prune keep left, label, prune keep right)
  | _ -> Leaf

let checksum tree = fold (fun acc label -> ((acc * 31) + label) land 0xFFFFFF) 0 tree

let churn ~depth ~trees =
  let nodes = ref 0 and check = ref 0 in
  for seed = 1 to trees do
    let tree = build depth seed |> mirror |> map (fun label -> label + seed) in
    let kept = prune (fun label -> label mod 23 <> 0) tree in
    nodes := !nodes + size kept;
    check := !check lxor checksum kept
  done;
  Printf.printf "%6d trees of depth %2d keep %8d nodes, checksum %06x\n" trees depth !nodes !check

let () =
  let max_depth = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 15 in
  let long_lived = build (max_depth + 1) 1 in
  for step = 1 to max_depth / 3 do
    let depth = 3 * step in
    churn ~depth ~trees:(1 lsl (max_depth - depth + 4))
  done;
  Printf.printf "the long-lived tree has %d nodes, checksum %06x\n" (size long_lived)
    (checksum long_lived)
