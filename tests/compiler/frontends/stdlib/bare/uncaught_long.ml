let run () = failwith (String.make 1000 'x')
