// A plugin whose pass, `answer`, makes every function that returns 1 return 42.
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

using namespace llvm;

struct Answer : PassInfoMixin<Answer> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        for (BasicBlock &block : function) {
            auto *ret = dyn_cast<ReturnInst>(block.getTerminator());
            auto *value = ret ? dyn_cast_or_null<ConstantInt>(ret->getReturnValue()) : nullptr;
            if (value && value->isOne()) ret->setOperand(0, ConstantInt::get(value->getType(), 42));
        }
        return PreservedAnalyses::none();
    }
};

static bool parse(StringRef name, FunctionPassManager &passes,
                  ArrayRef<PassBuilder::PipelineElement>) {
    if (name != "answer") return false;
    passes.addPass(Answer());
    return true;
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "answer", "1",
            [](PassBuilder &builder) { builder.registerPipelineParsingCallback(parse); }};
}
