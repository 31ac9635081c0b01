// The only interface between rules_jax and the shared library that holds XLA.
// Both sides are built from one source tree, so it is not a stable ABI.
#pragma once

#include <stddef.h>
#include <stdint.h>

extern "C" {

// Every buffer that crosses this interface is aligned to this, is row-major, and gives each
// element at least a byte. Whoever owns one releases it with free().
enum { kRjAlignment = 64 };

// A message that the receiver frees, or null for success.
typedef char* RjError;

// Either side may be the first to notice this.
static const char kRjAlreadyOptimized[] =
    "this HLO is already optimized, and XLA cannot safely compile it again. Dump the program "
    "before it is compiled: `jax.jit(f).lower(x).as_text()`, without `.compile()`";

// If this variable is set, XLA compiles programs without the guards against its faults. It is for
// the tests that ask whether those are still needed.
static const char kRjUnguarded[] = "RULES_JAX_UNGUARDED";
// Raise it with each new guard, so that no cache serves what was compiled without that.
enum { kRjGuardsVersion = 1 };

typedef enum { kRjHloProto, kRjHloText, kRjStablehlo, kRjGraphDef, kRjGraphDefText } RjFormat;

typedef struct {
  const char* data;
  size_t size;
} RjBytes;

typedef struct {
  const char* dtype;  // As XLA spells it.
  const int64_t* dims;
  size_t rank;
  const char* node;  // In a GraphDef, the operation to feed or fetch.
} RjShape;

typedef struct {
  RjFormat format;
  RjBytes content;
  // The declared signature. Only a GraphDef, or StableHLO with open sizes, needs it.
  const RjShape* inputs;
  size_t num_inputs;
  const RjShape* outputs;
  size_t num_outputs;
  bool has_open_sizes;  // In the inputs, or only inside.
  int platform_index;   // The value of a multi-platform export's hidden parameter, or -1.
  int threads;          // How many may work on one call, or 0 for one on each core.
  // If set, it is called once `content` has been parsed, and may free that.
  void (*on_parsed)(void* context);
  void* context;
} RjSource;

typedef struct {
  void* data;
  bool given_up;  // The callee owns `data` from here on, whether or not the call succeeds.
} RjArgument;

typedef struct RjExecutable RjExecutable;

typedef void (*RjOnShape)(void* context, bool is_input, const RjShape* shape, bool donated);
// Called for each result in order. The receiver owns `data`, which is null for an empty array.
typedef void (*RjOnResult)(void* context, const int64_t* dims, size_t rank, void* data);

typedef void (*RjOnBytes)(void* context, RjBytes bytes);

// For a jax.debug.print. `parts` is JSON, and the rest are its values.
typedef void (*RjOnPrint)(RjBytes parts, const RjShape* shapes, const void* const* data,
                          size_t count);

// Where an operation comes from. What is unknown is empty.
typedef struct {
  const char* name;            // Of the HLO instruction.
  const char* opcode;          // As XLA spells it.
  const char* path;            // JAX's scopes and then its primitive, with slashes between them.
  const char* source;          // FILE:LINE, in the user's own code if that has one.
  const char* library_source;  // The innermost line, if it is another.
} RjOperation;

typedef void (*RjOnKernel)(void* context, const RjOperation* operation, int64_t thread,
                           int64_t start_ns, int64_t end_ns);

// An array that an operation has just computed. Values are numbered from 0, the inputs first.
typedef struct {
  RjOperation operation;
  RjShape shape;
  const void* data;
  const int64_t* operands;  // The numbers of values.
  size_t num_operands;
  const int64_t* iterations;  // Of each loop around the operation, outermost first.
  size_t num_iterations;
} RjValue;
// Returns whether to go on.
typedef bool (*RjOnValue)(void* context, const RjValue* value);

typedef struct {
  const char* identity;
  const char* stablehlo_version;  // The newest that it reads.
  // Reads the process's flag variables, which XLA and TensorFlow do only once.
  RjError (*initialize)(RjOnPrint on_print);
  // Converts StableHLO to an HloModuleProto. jax_to_ir/export/mlir/large_constants.py explains the
  // second path, which may be empty.
  RjError (*write_hlo)(const char* stablehlo_path, const char* constants_path,
                       const char* proto_path);
  // With every constant in full.
  RjError (*write_hlo_text)(const RjSource* source, const char* path);
  RjError (*compile)(const RjSource* source, RjExecutable** executable);
  void (*describe)(const RjExecutable* executable, RjOnShape on_shape, void* context);
  RjError (*execute)(const RjExecutable* executable, const RjArgument* arguments,
                     RjOnResult on_result, void* context);
  void (*destroy)(RjExecutable* executable);
  // `handler` is an XLA_FFI_Handler.
  RjError (*register_custom_call)(const char* target, void* handler);
  // Registers the LAPACK handlers, which call the OpenBLAS at `path`.
  RjError (*register_lapack)(const char* path);
  // `deserialize` stands in for `compile` on what `serialize` gave. Neither takes a GraphDef.
  RjError (*serialize)(const RjExecutable* executable, RjOnBytes on_bytes, void* context);
  RjError (*deserialize)(RjBytes bytes, int threads, RjExecutable** executable);
  // StableHLO of at most `version`, with fixed sizes and no platform parameter.
  RjError (*rewrite_stablehlo)(const RjSource* source, const char* version, RjOnBytes on_bytes,
                               void* context);
  // Runs once and reports the kernels in order. Nothing else may run meanwhile.
  RjError (*trace)(const RjExecutable* executable, const RjArgument* arguments,
                   RjOnKernel on_kernel, void* context);
  // Runs the unoptimized program an operation at a time. `results` gets the number of the value
  // behind each of the source's outputs.
  RjError (*interpret)(const RjSource* source, const RjArgument* arguments, RjOnValue on_value,
                       void* context, int64_t* results, size_t num_results);
  // Gives the types of `main` without compiling it, an open size as -1. `is_dynamic` gets whether
  // any size in the module is open.
  RjError (*describe_stablehlo)(RjBytes module, RjOnShape on_shape, void* context,
                                bool* is_dynamic);
  // large_constants.h explains these.
  RjError (*list_large_constants)(const RjSource* source, const char* directory);
  RjError (*constants_to_parameters)(const RjSource* source, const int64_t* numbers, size_t count,
                                     const char* stamp, const char* path);
} RjXlaApi;

const RjXlaApi* RulesJaxXlaApi(void);

}  // extern "C"
