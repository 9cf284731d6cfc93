open Check

let run () =
  pairs [ false; true ] (fun a b -> Bool.(a && b, a || b, compare a b, equal a b));
  each [ false; true ] (fun b -> Bool.(not b, to_int b, to_float b, to_string b, hash b))
