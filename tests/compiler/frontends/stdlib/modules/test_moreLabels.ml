open Check

open MoreLabels
module S = Set.Make (Int)
module M = Map.Make (Int)

let run () =
  let table = Hashtbl.create 1 in
  S.iter (S.of_list [ 3; 1; 2 ]) ~f:(fun key -> Hashtbl.add table ~key ~data:(-key));
  show (M.bindings (Hashtbl.fold table ~init:M.empty ~f:M.add))
