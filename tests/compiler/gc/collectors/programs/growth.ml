(* Work in proportion to a size, which is that of the live data or the depth of the stack. *)

type tree = Leaf | Node of tree * int ref * tree

let rec make size =
  if size = 0 then Leaf
  else Node (make ((size - 1) / 2), ref size, make (size / 2))

let rec count = function Leaf -> 0 | Node (left, _, right) -> count left + 1 + count right

let live_data size =
  let kept = make size in
  let total = ref 0 in
  for _ = 1 to size / 100 do
    total := !total + count (make 1000)
  done;
  !total + count kept

let rec descend depth =
  if depth = 0 then 0
  else
    let kept = Sys.opaque_identity (ref depth) in
    let below = count (make 2) + descend (depth - 1) in
    below + !kept + count (make 2)

let () =
  let size = int_of_string Sys.argv.(2) in
  print_int (if Sys.argv.(1) = "tree" then live_data size else descend size)
