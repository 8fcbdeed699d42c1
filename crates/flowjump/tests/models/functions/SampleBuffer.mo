model SampleBuffer "Each element of a large buffer depends on its own past only"
  Real buffer[2000](each start = -1, each fixed = true);
  Integer count(start = 0, fixed = true);
algorithm
  when sample(0, 0.1) then
    count := count + 1;
    if count <> 3 then
      buffer[count] := time;
    end if;
  end when;
end SampleBuffer;
//~ buffer[2](1) = 0.1
//~ buffer[3](1) = -1
//~ buffer[6](0.45) = -1
//~ buffer[6](1) = 0.5
