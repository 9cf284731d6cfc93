open Check

let run () =
  pairs [ Either.Left 1; Right "a" ] (fun a b ->
      Either.(compare ~left:Int.compare ~right:String.compare a b, map_left succ a, find_right b))
