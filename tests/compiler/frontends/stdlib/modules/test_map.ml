open Check

module M = Map.Make (String)

let run () =
  let m = M.of_list (List.init 40 (fun i -> (string_of_int (i * 7 mod 31), i))) in
  let odd = M.filter (fun _ n -> n mod 2 = 1) m in
  show (M.remove "14" odd, M.split "2" odd, M.find_first (fun k -> k > "3") m, M.cardinal m);
  show (M.bindings (M.merge (fun _ a b -> if b = None then a else None) m odd));
  show (M.equal ( = ) m (M.union (fun _ a _ -> Some a) m odd), List.of_seq (M.to_rev_seq odd));
  attempt (fun () -> M.find "absent" m)
