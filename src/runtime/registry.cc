#include "runtime/registry.h"

#include <pthread.h>

#include <set>
#include <unordered_map>
#include <utility>

#include "base/mutex.h"
#include "runtime/device.h"
#include "runtime/fat_binary.h"

namespace mycudart {

constinit SymbolTable<Kernel> internal::kernels;

namespace {

using internal::kernels;

struct Registration {
  std::shared_ptr<FatBinary> binary;
  std::vector<Kernel*> kernels;
  std::vector<Variable*> variables;
};

// Guards everything here. It is never held across a call into the driver.
constinit Mutex mutex;
constinit SymbolTable<Variable> variables;

std::unordered_map<BinaryHandle, Registration>& Registrations() {
  static auto* const registrations = [] {
    // A forked child unregisters at exit, so it must not inherit the mutex locked.
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return new std::unordered_map<BinaryHandle, Registration>;
  }();
  return *registrations;
}

// Locks the registry, and finds a registration in it.
class Locked {
 public:
  explicit Locked(BinaryHandle handle = nullptr)
      : all_(Registrations()), lock_(mutex), found_(all_.find(handle)) {}
  auto& all() { return all_; }
  Registration* get() { return found_ != all_.end() ? &found_->second : nullptr; }

 private:
  std::unordered_map<BinaryHandle, Registration>& all_;
  std::scoped_lock<Mutex> lock_;
  std::unordered_map<BinaryHandle, Registration>::iterator found_;
};

template <typename Record>
Record* AddRecord(SymbolTable<Record>& table, std::vector<Record*>& owned, FatBinary& binary,
                  const char* name) {
  Record* record = owned.emplace_back(table.NewRecord());
  record->binary = &binary;
  record->name = name;
  return record;
}

Variable* AddVariable(Registration& registration, const char* name, void** managed_pointer) {
  Variable* variable = AddRecord(variables, registration.variables, *registration.binary, name);
  variable->managed_pointer = managed_pointer;
  return variable;
}

std::set<std::pair<std::string_view, const Kernel*>>& LoadedKernels() {
  static auto* const loaded = new std::set<std::pair<std::string_view, const Kernel*>>;
  return *loaded;
}

void ForgetLoads(Kernel* kernel) {
  if (std::exchange(kernel->loaded, false)) LoadedKernels().erase({kernel->name, kernel});
  kernel->in_library = nullptr;
  Kernel::OnDevice* on_device = kernel->on_device.Get();
  for (int device = 0; on_device != nullptr && device < DeviceCount(); ++device) {
    on_device[device].context_id = Kernel::OnDevice::kNoContext;
    on_device[device].in_module = nullptr;
  }
}

// Several fat binaries can register one stub (an inline kernel's), and the stub keeps a handle to
// the first record. So that record stays, and takes over from the next.
void RemoveKernel(Kernel* kernel) {
  ForgetLoads(kernel);
  Kernel* heir = kernels.Successor(*kernel);
  if (heir != nullptr) {
    Registrations()[heir->binary->handle()].kernels[heir->position] = kernel;
    kernel->binary = heir->binary;
    kernel->name = heir->name;
    kernel->position = heir->position;
    kernel = heir;
  }
  kernels.Remove(kernel);
  kernel->binary = nullptr;
}

std::shared_ptr<FatBinary> RemoveRegistration(BinaryHandle handle) {
  Locked locked(handle);
  Registration* registration = locked.get();
  if (registration == nullptr) return nullptr;
  for (Kernel* kernel : registration->kernels) RemoveKernel(kernel);
  for (Variable* variable : registration->variables) {
    variables.Remove(variable);
    variable->binary = nullptr;
  }
  return std::move(locked.all().extract(handle).mapped().binary);
}

template <typename Record>
Record* Find(const SymbolTable<Record>& table, const void* address) {
  if (const auto answer = table.TryFind(address)) [[likely]]
    return *answer;
  const std::scoped_lock lock(mutex);
  return table.TryFind(address).value_or(nullptr);
}

}  // namespace

BinaryHandle RegisterFatBinary(const void* wrapper) {
  auto binary = std::make_shared<FatBinary>(wrapper);
  const BinaryHandle handle = binary->handle();
  Locked().all()[handle].binary = std::move(binary);
  return handle;
}

void RegisterKernel(BinaryHandle handle, const void* stub, const char* name) {
  Locked locked(handle);
  Registration* registration = locked.get();
  if (registration == nullptr || stub == nullptr || name == nullptr) return;
  Kernel* kernel = AddRecord(kernels, registration->kernels, *registration->binary, name);
  kernel->position = registration->kernels.size() - 1;
  kernels.Insert(kernel, stub);
}

void RegisterVariable(BinaryHandle handle, const void* shadow, const char* name) {
  Locked locked(handle);
  if (locked.get() == nullptr || shadow == nullptr || name == nullptr) return;
  variables.Insert(AddVariable(*locked.get(), name, nullptr), shadow);
}

void RegisterManagedVariable(BinaryHandle handle, void** pointer, const char* name) {
  Locked locked(handle);
  if (locked.get() == nullptr || pointer == nullptr || name == nullptr) return;
  AddVariable(*locked.get(), name, pointer);
}

void UnregisterFatBinary(BinaryHandle handle) {
  // It is unloaded when the last user lets go of it, which is outside the lock.
  if (const std::shared_ptr<FatBinary> binary = RemoveRegistration(handle)) binary->Withdraw();
}

Kernel* internal::SearchKernels(const void* stub) { return Find(kernels, stub); }

Variable* FindVariable(const void* shadow) { return Find(variables, shadow); }

Status GetDefinition(const Symbol& symbol, Definition* definition) {
  const std::scoped_lock lock(mutex);
  if (symbol.binary == nullptr) return cudaErrorInvalidResourceHandle;
  *definition = {symbol.binary->shared_from_this(), symbol.name};
  return cudaSuccess;
}

void NoteLoaded(Kernel& kernel, const FatBinary& binary, absl::FunctionRef<void()> keep) {
  const std::scoped_lock lock(mutex);
  if (kernel.binary != &binary) return;
  LoadedKernels().emplace(kernel.name, &kernel);
  kernel.loaded = true;
  keep();
}

std::vector<const Kernel*> LoadedKernelsNamed(std::string_view name) {
  const std::scoped_lock lock(mutex);
  std::vector<const Kernel*> found;
  const auto& loaded = LoadedKernels();
  for (auto i = loaded.lower_bound({name, nullptr}); i != loaded.end() && i->first == name; ++i) {
    found.push_back(i->second);
  }
  return found;
}

std::vector<Variable*> UnplacedManagedVariables(BinaryHandle handle) {
  Locked locked(handle);
  std::vector<Variable*> unplaced;
  if (locked.get() == nullptr) return unplaced;
  for (Variable* variable : locked.get()->variables) {
    if (variable->address == nullptr) unplaced.push_back(variable);
  }
  return unplaced;
}

void PlaceManagedVariable(Variable& variable, void* memory) {
  const std::scoped_lock lock(mutex);
  if (variable.binary == nullptr || variable.address != nullptr) return;
  variables.Insert(&variable, memory);
  *variable.managed_pointer = memory;
}

std::vector<std::shared_ptr<FatBinary>> AllFatBinaries() {
  Locked locked;
  std::vector<std::shared_ptr<FatBinary>> binaries;
  for (const auto& [handle, registration] : locked.all()) binaries.push_back(registration.binary);
  return binaries;
}

}  // namespace mycudart
