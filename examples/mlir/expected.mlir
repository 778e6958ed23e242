module {
  func.func @softmax_backward(%arg0: tensor<2x4x8xf32>, %arg1: tensor<2x4x8xf32>) -> tensor<2x4x8xf32> {
    %0 = "tosa.const"() <{value = dense<1.250000e-01> : tensor<f32>}> : () -> tensor<f32>
    %1 = tosa.custom %arg0, %arg1, %0 {axes = 2 : i64, domain_name = "npufuse", implementation_attrs = "", keep_dims = true, operator_name = "SoftmaxGradExt"} : (tensor<2x4x8xf32>, tensor<2x4x8xf32>, tensor<f32>) -> tensor<2x4x8xf32>
    return %1 : tensor<2x4x8xf32>
  }
  func.func @loop(%arg0: index, %arg1: i32, %arg2: i32) -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = scf.for %arg3 = %c0 to %arg0 step %c1 iter_args(%arg4 = %arg1) -> (i32) {
      %1 = arith.addi %arg1, %arg2 : i32
      %2 = arith.muli %arg4, %1 : i32
      scf.yield %2 : i32
    }
    return %0 : i32
  }
}
