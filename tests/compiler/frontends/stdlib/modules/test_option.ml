open Check

let run () =
  pairs [ None; Some 1 ] (fun a b -> Option.(compare Int.compare a b, bind a (fun _ -> b), to_list a));
  each [ None; Some 1.5 ] Option.get
