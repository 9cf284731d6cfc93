open Check

let run () =
  let l = ListLabels.init ~len:5 ~f:(fun i -> i * 3 mod 5) in
  show ListLabels.(sort l ~cmp:( - ), fold_right l ~init:0 ~f:( - ), mem 3 ~set:l)
