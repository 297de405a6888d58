// An FMI 2.0 co-simulation unit round the runtime. It reads its program from
// resources/model.bin, so one binary serves every model. The standard's types
// are spelled as the plain C types that they stand for on the "default"
// platform, so this file needs no header of it.
//
// SPDX-License-Identifier: MIT

#define ORRERY_PRIVATE
#include <stdio.h>
#include <stdlib.h>

#include "runtime.c"

// A unit that is linked into a program has prefixed names, and a shared library
// has the plain ones.
#if defined(FMI2_FUNCTION_PREFIX) &&                                \
    !defined(FMI2_OVERRIDE_FUNCTION_PREFIX) && !defined(_WINDLL) && \
    !(defined(__PIC__) && !defined(__PIE__))
#define PASTE(prefix, name) prefix##name
#define PREFIXED(prefix, name) PASTE(prefix, name)
#define FMI(type, name) type PREFIXED(FMI2_FUNCTION_PREFIX, fmi2##name)
#elif defined(_WIN32)
#define FMI(type, name) __declspec(dllexport) type fmi2##name
#else
#define FMI(type, name) __attribute__((visibility("default"))) type fmi2##name
#endif

enum { kFmiOk = 0, kFmiDiscard = 2, kFmiError = 3, kFmiCoSimulation = 1 };

typedef struct {
  void (*logger)(void* environment, const char* instance, int status,
                 const char* category, const char* format, ...);
  void* (*allocate)(size_t count, size_t size);
  void (*release)(void* memory);
  void (*step_finished)(void* environment, int status);
  void* environment;
} Callbacks;

// What model.bin begins with. The program follows.
typedef struct {
  char guid[40];
  double step;
} Resource;

// A unit's state is these, and then a run.
enum { kOrigin, kStepsTaken, kClockSize };

typedef struct {
  Callbacks callbacks;
  char* name;
  Resource* resource;
  OrreryProgram program;
  double* state;
  const double* outputs;  // Null until they are read.
} Unit;

static int Fail(const Unit* unit, const char* message) {
  if (unit != NULL && unit->callbacks.logger != NULL) {
    unit->callbacks.logger(unit->callbacks.environment,
                           unit->name ? unit->name : "", kFmiError,
                           "logStatusError", "%s", message);
  }
  return kFmiError;
}

static double* RunOf(const Unit* unit) { return unit->state + kClockSize; }

static size_t StateBytes(const Unit* unit) {
  return (size_t)(kClockSize + unit->program.code[kOrrerySaved]) *
         sizeof(double);
}

// `uri` is that of the folder.
static FILE* OpenResource(const char* uri) {
  char path[4096];
  size_t length = 0;
  if (uri == NULL || strncmp(uri, "file:", 5) != 0) return NULL;
  uri += 5;
  if (strncmp(uri, "///", 3) == 0) uri += 2;
  if (strncmp(uri, "//localhost/", 12) == 0) uri += 11;
#ifdef _WIN32
  if (uri[0] == '/' && uri[1] != '\0' && uri[2] == ':') ++uri;
#endif
  for (; *uri != '\0' && length + 16 < sizeof path; ++uri) {
    const int escaped =
        *uri == '%' && strspn(uri + 1, "0123456789abcdefABCDEF") >= 2;
    const char digits[] = {uri[escaped], uri[2 * escaped], '\0'};
    path[length++] = escaped ? (char)strtol(digits, NULL, 16) : *uri;
    uri += 2 * escaped;
  }
  memcpy(path + length, "/model.bin", sizeof "/model.bin");
  return fopen(path, "rb");
}

static int Load(Unit* unit, FILE* file, const char* guid) {
  const long least = sizeof(Resource) + kOrreryHeaderSize * sizeof(int32_t);
  const long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
  rewind(file);
  if (size >= least) unit->resource = (Resource*)malloc((size_t)size);
  if (!unit->resource || fread(unit->resource, (size_t)size, 1, file) != 1)
    return Fail(unit, "cannot read resources/model.bin");
  const int32_t* code = (const int32_t*)(unit->resource + 1);
  if (guid == NULL ||
      strncmp(guid, unit->resource->guid, sizeof unit->resource->guid) != 0)
    return Fail(unit, "the GUID is not that of resources/model.bin");
  if (code[kOrreryFormat] != kOrreryThisFormat ||
      (size_t)size != sizeof(Resource) + 4 * (size_t)code[kOrreryCodeSize] +
                          8 * (size_t)code[kOrreryConstantCount])
    return Fail(unit, "resources/model.bin is damaged");
  unit->program.code = code;
  unit->program.constants = (const double*)(code + code[kOrreryCodeSize]);
  unit->state =
      (double*)calloc((size_t)code[kOrreryMemory] + kClockSize, sizeof(double));
  return unit->state ? kFmiOk : Fail(unit, "there is not enough memory");
}

static void Free(Unit* unit) {
  if (unit == NULL) return;
  free(unit->name);
  free(unit->resource);
  free(unit->state);
  free(unit);
}

static int Reset(Unit* unit) {
  unit->state[kOrigin] = unit->state[kStepsTaken] = 0;
  unit->outputs = NULL;
  OrreryReset(&unit->program, RunOf(unit));
  return kFmiOk;
}

// clang-format off
#ifdef __GNUC__  // The standard fixes the parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

FMI(const char*, GetTypesPlatform)(void) { return "default"; }
FMI(const char*, GetVersion)(void) { return "2.0"; }

FMI(void*, Instantiate)(const char* name, int type, const char* guid,
                        const char* resources, const Callbacks* callbacks,
                        int visible, int logging) {
  Unit* unit = (Unit*)calloc(1, sizeof(Unit));
  if (unit == NULL) return NULL;
  if (callbacks != NULL) unit->callbacks = *callbacks;
  if (name != NULL) unit->name = (char*)malloc(strlen(name) + 1);
  if (unit->name != NULL) memcpy(unit->name, name, strlen(name) + 1);
  FILE* file = OpenResource(resources);
  const int status =
      type != kFmiCoSimulation ? Fail(unit, "the unit is for co-simulation")
      : file == NULL           ? Fail(unit, "cannot open resources/model.bin")
                               : Load(unit, file, guid);
  if (file != NULL) fclose(file);
  if (status == kFmiOk && Reset(unit) == kFmiOk) return unit;
  Free(unit);
  return NULL;
}

FMI(void, FreeInstance)(void* self) { Free((Unit*)self); }
FMI(int, Reset)(void* self) { return Reset((Unit*)self); }

FMI(int, SetupExperiment)(void* self, int has_tolerance, double tolerance,
                          double start, int has_stop, double stop) {
  ((Unit*)self)->state[kOrigin] = start;
  return kFmiOk;
}

// The model takes its own steps as their ends are passed, with the inputs that
// are then set. In between, its outputs are held.
FMI(int, DoStep)(void* self, double time, double size, int final) {
  Unit* unit = (Unit*)self;
  double* run = RunOf(unit);
  double due = (time + size - unit->state[kOrigin]) / unit->resource->step;
  if (!(size >= 0 && due < 1e15))
    return Fail(unit, "the communication step is negative or not finite");
  // Times are rounded, in the worst case to single precision.
  due += fmin(0.1, 1e-6 + 1e-7 * due);
  for (; unit->state[kStepsTaken] + 1 <= due; ++unit->state[kStepsTaken]) {
    unit->outputs = NULL;
    if (OrreryStep(&unit->program, run,
                   run + unit->program.code[kOrreryInputsAt]) != kOrreryOk)
      return Fail(unit, "the model has diverged");
  }
  return kFmiOk;
}

// Value references count through the parameters, the inputs and the outputs.
// The first two lie side by side in a run.
FMI(int, GetReal)(void* self, const unsigned references[], size_t count,
                  double values[]) {
  Unit* unit = (Unit*)self;
  const int32_t* code = unit->program.code;
  const unsigned given = (unsigned)(code[kOrreryParameters] + code[kOrreryInputs]);
  for (size_t i = 0; i < count; ++i) {
    if (references[i] >= given + (unsigned)code[kOrreryOutputs])
      return Fail(unit, "there is no such variable");
    if (references[i] >= given && unit->outputs == NULL)
      unit->outputs = OrreryRead(&unit->program, RunOf(unit));
    values[i] = references[i] >= given
                    ? unit->outputs[references[i] - given]
                    : (RunOf(unit) + code[kOrreryParametersAt])[references[i]];
  }
  return kFmiOk;
}

FMI(int, SetReal)(void* self, const unsigned references[], size_t count,
                  const double values[]) {
  Unit* unit = (Unit*)self;
  const int32_t* code = unit->program.code;
  for (size_t i = 0; i < count; ++i) {
    if (references[i] >= (unsigned)(code[kOrreryParameters] + code[kOrreryInputs]))
      return Fail(unit, "only inputs and parameters can be set");
    if (!isfinite(values[i]))
      return Fail(unit, "inputs and parameters must be finite");
    (RunOf(unit) + code[kOrreryParametersAt])[references[i]] = values[i];
  }
  return kFmiOk;
}

static int Keep(const Unit* unit, const void* from, void** saved) {
  if (*saved == NULL) *saved = malloc(StateBytes(unit));
  if (*saved == NULL) return Fail(unit, "there is not enough memory");
  memcpy(*saved, from, StateBytes(unit));
  return kFmiOk;
}

FMI(int, GetFMUstate)(void* self, void** saved) {
  return Keep((Unit*)self, ((Unit*)self)->state, saved);
}

FMI(int, SetFMUstate)(void* self, void* saved) {
  Unit* unit = (Unit*)self;
  if (saved == NULL) return Fail(unit, "the state is null");
  memcpy(unit->state, saved, StateBytes(unit));
  unit->outputs = NULL;
  return kFmiOk;
}

FMI(int, FreeFMUstate)(void* self, void** saved) {
  if (saved == NULL) return kFmiOk;
  free(*saved);
  *saved = NULL;
  return kFmiOk;
}

FMI(int, SerializedFMUstateSize)(void* self, void* saved, size_t* size) {
  *size = StateBytes((Unit*)self);
  return kFmiOk;
}

FMI(int, SerializeFMUstate)(void* self, void* saved, char bytes[], size_t size) {
  if (saved == NULL || size < StateBytes((Unit*)self))
    return Fail((Unit*)self, "the state is null, or there is no room for it");
  memcpy(bytes, saved, StateBytes((Unit*)self));
  return kFmiOk;
}

FMI(int, DeSerializeFMUstate)(void* self, const char bytes[], size_t size,
                              void** saved) {
  if (size != StateBytes((Unit*)self))
    return Fail((Unit*)self, "the state is not of this model");
  *saved = NULL;
  return Keep((Unit*)self, bytes, saved);
}

// What there is nothing to do for, or the unit does not offer.
#define NOTHING(name, ...) FMI(int, name)(__VA_ARGS__) { return kFmiOk; }
#define NO_STATUS(name, type) \
  FMI(int, name)(void* self, int kind, type* value) { return kFmiDiscard; }
#define NO_VALUES(name, ...)                                                  \
  FMI(int, name)(void* self, const unsigned references[], size_t count,       \
                 __VA_ARGS__) {                                               \
    return count == 0 ? kFmiOk : Fail((Unit*)self, "fmi2" #name " is not offered"); \
  }

NOTHING(SetDebugLogging, void* self, int on, size_t count, const char* const categories[])
NOTHING(EnterInitializationMode, void* self)
NOTHING(ExitInitializationMode, void* self)
NOTHING(Terminate, void* self)
NOTHING(CancelStep, void* self)
NO_STATUS(GetStatus, int)
NO_STATUS(GetRealStatus, double)
NO_STATUS(GetIntegerStatus, int)
NO_STATUS(GetBooleanStatus, int)
NO_STATUS(GetStringStatus, const char*)
NO_VALUES(GetInteger, int values[])
NO_VALUES(GetBoolean, int values[])
NO_VALUES(GetString, const char* values[])
NO_VALUES(SetInteger, const int values[])
NO_VALUES(SetBoolean, const int values[])
NO_VALUES(SetString, const char* const values[])
NO_VALUES(SetRealInputDerivatives, const int orders[], const double values[])
NO_VALUES(GetRealOutputDerivatives, const int orders[], double values[])
NO_VALUES(GetDirectionalDerivative, const unsigned known[], size_t known_count,
          const double seeds[], double values[])
// clang-format on
