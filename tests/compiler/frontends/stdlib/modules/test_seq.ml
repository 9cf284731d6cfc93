open Check

let run () =
  let first n s = show (List.of_seq (Seq.take n s)) in
  first 5 Seq.(ints 0 |> filter (fun n -> n mod 3 = 0) |> scan ( + ) 0);
  first 8 Seq.(product (ints 0) (cycle (List.to_seq [ "a"; "b" ])));
  first 3 Seq.(group (fun a b -> a / 2 = b / 2) (ints 0) |> map List.of_seq);
  let remembered = Seq.memoize (Seq.init 3 (trace "made")) and single = Seq.once (Seq.ints 0) in
  each [ remembered; remembered; single; single ] (first 2)
