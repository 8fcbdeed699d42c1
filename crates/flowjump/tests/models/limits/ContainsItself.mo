model ContainsItself
  ContainsItself inside; //~ error: contains itself
end ContainsItself;
