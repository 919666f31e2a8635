// The Tensor API.
#pragma once

#include "lazuli/compiler/lazy/borrow.h"
#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/control.h"
#include "lazuli/compiler/lazy/from_data.h"
#include "lazuli/compiler/lazy/functional.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/gradients.h"
#include "lazuli/compiler/lazy/indexing.h"
#include "lazuli/compiler/lazy/message_passing.h"
#include "lazuli/compiler/lazy/safetensors.h"
#include "lazuli/compiler/lazy/special.h"
#include "lazuli/compiler/lazy/tensor.h"
#include "lazuli/compiler/lazy/training.h"
#include "lazuli/runtime/stats.h"
