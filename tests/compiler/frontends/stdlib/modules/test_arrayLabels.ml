open Check

let run () =
  let a = ArrayLabels.init 6 ~f:(fun i -> float (i * 5 mod 6)) in
  ArrayLabels.stable_sort ~cmp:compare a;
  ArrayLabels.blit ~dst:a ~src:a ~len:2 ~src_pos:0 ~dst_pos:4;
  show (ArrayLabels.sub a ~len:5 ~pos:1, ArrayLabels.fold_left a ~init:0. ~f:( +. ))
