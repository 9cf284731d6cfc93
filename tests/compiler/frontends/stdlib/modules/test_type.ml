open Check

let cast : type a b. a Type.Id.t -> b Type.Id.t -> a -> b option =
 fun from into v -> match Type.Id.provably_equal from into with Some Equal -> Some v | None -> None

let run () =
  let a : int Type.Id.t = Type.Id.make () and b : int Type.Id.t = Type.Id.make () in
  show (cast a a 1, cast a b 1, Type.Id.uid a = Type.Id.uid b)
