exception Several of int * string * float * int option

let run () = raise (Several (-1, "a \"quoted\" word", 2., None))
