open Check

let run () =
  let z = { Complex.re = 3.; im = -4. } in
  pairs [ Complex.one; Complex.i; z ] (fun a b -> Complex.(add a b, mul a b, div a b));
  show Complex.(norm z, sqrt z, inv z, conj z, exp zero, arg one)
