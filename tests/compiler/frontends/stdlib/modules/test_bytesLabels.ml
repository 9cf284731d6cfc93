open Check

let run () =
  let b = BytesLabels.init 6 ~f:(fun i -> Char.chr (97 + i)) in
  BytesLabels.fill b ~len:1 ~pos:2 ',';
  show (BytesLabels.split_on_char ~sep:',' b, BytesLabels.starts_with ~prefix:Bytes.empty b)
