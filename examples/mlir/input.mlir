// The gradient of a scaled softmax: y * scale * (grad - sum(y * grad)).
func.func @softmax_backward(%grad: tensor<2x4x8xf32>, %y: tensor<2x4x8xf32>) -> tensor<2x4x8xf32> {
  %scale = "tosa.const"() {value = dense<0.125> : tensor<f32>} : () -> tensor<f32>
  %0 = tosa.mul %y, %grad {shift = 0 : i8} : (tensor<2x4x8xf32>, tensor<2x4x8xf32>) -> tensor<2x4x8xf32>
  %1 = tosa.reduce_sum %0 {axis = 2 : i32} : (tensor<2x4x8xf32>) -> tensor<2x4x1xf32>
  %2 = tosa.sub %grad, %1 : (tensor<2x4x8xf32>, tensor<2x4x1xf32>) -> tensor<2x4x8xf32>
  %3 = tosa.mul %y, %2 {shift = 0 : i8} : (tensor<2x4x8xf32>, tensor<2x4x8xf32>) -> tensor<2x4x8xf32>
  %4 = tosa.mul %3, %scale {shift = 0 : i8} : (tensor<2x4x8xf32>, tensor<f32>) -> tensor<2x4x8xf32>
  return %4 : tensor<2x4x8xf32>
}

func.func @loop(%steps: index, %p: i32, %q: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %steps step %c1 iter_args(%x = %p) -> i32 {
    %0 = arith.muli %p, %x overflow<nsw> : i32
    %1 = arith.muli %x, %q overflow<nsw> : i32
    %2 = arith.addi %0, %1 overflow<nsw> : i32
    scf.yield %2 : i32
  }
  %3 = arith.addi %last, %q : i32
  %4 = arith.subi %3, %q : i32
  return %4 : i32
}
