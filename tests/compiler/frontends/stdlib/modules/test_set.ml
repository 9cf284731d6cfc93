open Check

module S = Set.Make (Float)

let run () =
  let multiples k = S.of_list (List.init 20 (fun i -> float (i * k))) in
  let a = multiples 2 and b = multiples 3 in
  show S.(inter a b, elements (diff a b), cardinal (union a b), split 6. b, subset (inter a b) a);
  show S.(elements (map (fun x -> Float.rem x 5.) a), compare a b, min_elt (add nan a));
  attempt (fun () -> S.choose S.empty)
